"""A broker inside this process, and the applications around it, for the demo."""
