"""Personal data and secrets: text in, typed ranges out."""
