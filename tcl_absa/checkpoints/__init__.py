"""Loading and saving checkpoints, the ready models, exports, cards and the Hub."""
