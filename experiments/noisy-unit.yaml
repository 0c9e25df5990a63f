title: Noise whose size does not depend on the step
description: >
  A leaky unit with white noise, tau dx/dt = -x + sigma sqrt(2 tau) xi, settles to the variance
  sigma squared. Exponential Euler gives that at each of three steps.

model:
  parameters: {tau: 10 ms, sigma: 0.5}
  layers:
    cell:
      shape: 400
      equations: tau * dx/dt = -x + sigma * sqrt(2 * tau) * xi
method: exponential_euler
phases:
  free: {duration: 3 s, period: 10 ms, record: [cell.x]}
conditions:
  2_ms: {dt: 2}
  half_a_ms: {dt: 0.5}
  tenth_of_a_ms: {dt: 0.1}
readouts:
  variance: {kind: variance, of: free/cell.x, after: 100 ms}
summary:
  coarse: {of: variance, condition: 2_ms, label: variance at dt = 2 ms}
  middle: {of: variance, condition: half_a_ms, label: variance at dt = 0.5 ms}
  fine: {of: variance, condition: tenth_of_a_ms, label: variance at dt = 0.1 ms}
expect:
  - that: max(abs(coarse / sigma^2 - 1), max(abs(middle / sigma^2 - 1), abs(fine / sigma^2 - 1))) < 0.025
    says: The variance is the predicted one at each step.
figures:
  variance:
    caption: (a) Two units. (b) The variance of 400 units against the step.
    panels:
      - {kind: courses, of: free/cell.x, units: 2, conditions: tenth_of_a_ms}
      - {kind: bars, of: variance, levels: {theory: $sigma^2}}
