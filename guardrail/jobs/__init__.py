"""Side jobs: their formats, the storage they may touch, and the child processes that do them."""
