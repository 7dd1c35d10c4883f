"""Everything that learns. Importing this package does not import torch; its modules do."""
