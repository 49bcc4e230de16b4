"""Where data and pretrained parts come from: named corpora, the Hub, word vectors and spaCy models."""
