"""Vertebral bodies and spinal curves, from CT."""
