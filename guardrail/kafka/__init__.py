"""This package is the only one that knows aiokafka and faust.

The relay sees it through `interfaces`, which `broker` implements for Kafka and `memory` without
one. Every client can be closed while the broker is away, and no error quotes a record.
"""
