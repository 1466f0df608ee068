"""The only place that knows Kafka: the worker and its roles, and the reviewer's desk."""
