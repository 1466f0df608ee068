"""What reviewers see and decide: items, verdicts and their index. Nothing here knows Kafka."""
