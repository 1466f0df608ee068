"""What a relay or the API does for the monitor and the jobs. No record ever waits for it."""
