import os

# As the command does, before torch is loaded: tests share the processor with servers and browsers.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
