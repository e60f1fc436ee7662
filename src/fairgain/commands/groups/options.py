"""The options that a group audit shares with an audit. The command line reads this at its start."""

AUDIT_OPTIONS = (
    *("label", "user", "epochs", "batch_size", "clip", "engine", "settings"),
    *("seed", "delta", "confidence", "ignore", "numeric", "categorical", "date", "text"),
    *("separator", "encoding", "decimal", "header", "sheet", "date_order"),
    *("device", "workers", "scheduler"),
)
