"""Where the text is in a record, who wrote it, and how to put edited text back."""
