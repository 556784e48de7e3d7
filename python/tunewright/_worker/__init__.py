"""What runs inside a trial's process, and how the driver starts it."""
