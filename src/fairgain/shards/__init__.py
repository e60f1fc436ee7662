"""Many trainings: shards, their store, and the processes that fill it."""
