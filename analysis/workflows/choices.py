"""Fixed lists of choices. This module loads nothing, so that the command's help is instant."""

DEVICES = ("auto", "cpu", "cuda")
VIEWS = ("lateral", "frontal")
SIDES = ("left", "right")
POSTURES = ("standing", "sitting", "lying")
DETECTORS = ("both", "cascade", "network")
OUTLINES = ("network", "drlse")
CT_CRITERIA = ("lying", "standing")
MODELS = ("siamese", "siamfc", "dcir", "column", "cascade", "body", "landmarks", "endplates", "finder")
