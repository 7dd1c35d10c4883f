"""The live ML backend: routes, jobs, state and the Label Studio client."""
