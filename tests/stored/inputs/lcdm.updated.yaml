params:
  mnu:
    prior: {min: 0, max: 5}
sampler:
  mcmc: {}
