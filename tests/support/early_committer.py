"""The worker with a planted bug, for the ledger to catch: it commits records on reading them."""

from guardrail.cli import main
from guardrail.stream.relay.source import Source

fetch = Source.fetch


async def fetch_and_commit(source, *arguments):
    fetched, is_full = await fetch(source, *arguments)
    for partition, records in fetched.items():
        await source.commit({partition: records[-1].offset + 1})
    return fetched, is_full


if __name__ == "__main__":
    Source.fetch = fetch_and_commit
    main()
