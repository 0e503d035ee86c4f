"""What one radiograph shows: its curves, its discs and bodies, and the balance of the trunk."""
