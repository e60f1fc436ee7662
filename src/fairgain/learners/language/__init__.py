"""Fine-tuning a pretrained language model by LoRA."""
