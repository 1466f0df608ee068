"""The monitor role: the faust agents on the audit, reviews and alerts topics."""
