"""What the worker says about itself: metrics and logs. Neither ever holds record content."""
