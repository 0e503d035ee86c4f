"""Every feature through each interface, on a usual input and a far larger one. Run it on an idle machine."""
