"""The only place that knows Kafka: the worker, its relays, and the embedded broker."""
