"""The part of an exported folder that runs with onnxruntime and tokenizers alone."""
