"""From files to examples to model-ready features. Importing it needs neither spaCy nor `datasets`."""
