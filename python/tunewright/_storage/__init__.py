"""Remote storage: finds file systems and moves bytes. The engine decides what moves when."""
