title: Sparse coding solves the Lasso, and learns oriented filters
description: >
  The locally competitive algorithm settles on the code that the Lasso gives. Hebbian learning on
  what that code leaves unexplained turns random weights into oriented filters, on whitened patches
  of natural photographs (Olshausen & Field 1996).

model: lca
data: {kind: patches, count: 30000, size: 10, whiten: true, remove_mean: true}
phases:
  train: {steps: 50, learn: [feed], record: [feed.weights]}
  test:
    stimuli: {at_most: 30}
    until: steady
    tolerance: 1e-10
    steps: 200000
    record: [retina.rate, cortex.rate]
readouts:
  lasso: {kind: versus_lasso, of: test/cortex.rate, inputs: test/retina.rate, weights: feed, penalty: $penalty}
  oriented: {kind: orientedness, of: feed}
expect:
  - {that: lasso_difference < 1e-5, says: The network's code is scikit-learn's Lasso.}
  - {that: oriented > 0.5 and oriented_shuffled < 0.2, says: The learned filters are oriented.}
figures:
  filters:
    caption: The weights of half of the units.
    kind: receptive_fields
    of: train/feed.weights
    units: 50
    columns: 10
  code:
    caption: One test patch's code, by the network and by scikit-learn.
    kind: curves
    of: lasso.codes
    along: unit
    each: by
    joined: false
