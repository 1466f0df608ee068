"""Real parts for tests and benchmarks: Apache Kafka, a worker process, an independent client."""
