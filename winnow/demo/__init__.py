"""A Label Studio with projects ready to label. The sample texts are model-written and model-labelled."""
