channels:
- conda-forge
dependencies:
- python=3.11.7
- pip<=23.2.1
- pip:
  - mlflow==3.18.2
  - flax==0.12.8
  - jax==0.10.2
  - jaxlib==0.10.2
  - jaxtyping==0.3.11
  - mctx==0.0.71
  - numba==0.68.1
  - numpy==2.4.6
  - open_spiel==2.0.2
  - optax==0.2.9
  - safetensors==0.8.0
  - scipy==1.17.1
name: mlflow-env
