"""Boxes, poses, vertebral levels and coordinate frames."""
