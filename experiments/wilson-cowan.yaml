title: Wilson-Cowan populations begin to oscillate where the Jacobian says
description: >
  An excitatory and an inhibitory population (Wilson & Cowan 1972), with their inputs set so that
  both rest at one half. The Jacobian's trace there is (w_ee / 4 - 1) / tau_e - 1 / tau_i, so the
  rest turns unstable at w_ee = 4 (1 + tau_e / tau_i).

model:
  parameters: {tau_e: 10 ms, tau_i: 20 ms, w_ei: 10, w_ie: 10}
  layers:
    cells:
      shape: 1
      equations: |
        tau_e * dE/dt = -E + sigmoid(label(w_ee) * (E - 0.5) - w_ei * (I - 0.5))
        tau_i * dI/dt = -I + sigmoid(w_ie * (E - 0.5))
      initial: {E: 0.52, I: 0.5}
method: rk4
dt: 0.5
data: {kind: trials, labels: {w_ee: {from: 5, to: 7, step: 0.05}}}
phases:
  free: {duration: 5 s, period: 1 ms, record: [cells.E, cells.I]}
readouts:
  rest: {kind: fixed_points, between: [0, 1], summary: false}
  rhythm: {kind: oscillation, of: free/cells.E, after: 4.5 s, summary: false}
  predicted_onset: {kind: crossing, of: rest.growth, along: w_ee}
  onset: {kind: crossing, of: rhythm.amplitudes, along: w_ee, level: 0.02}
  first_period: {kind: mean, of: rhythm.periods, where: {w_ee: 6.05}}
  predicted_frequency: {kind: mean, of: rest.frequency, where: {w_ee: 6}}
  plane: {kind: phase_plane, x: cells.E, y: cells.I, where: {w_ee: 7}, summary: false}
summary:
  rest_count: rest.count
  predicted_onset: {of: predicted_onset, label: w_ee at which the fixed point turns unstable}
  onset: {of: onset, label: w_ee from which the simulation oscillates}
  predicted_frequency: {of: predicted_frequency, label: the Jacobian's frequency there (Hz)}
  first_period: {of: first_period, label: the simulated period just above that (ms)}
expect:
  - that: rest_count == 1 and abs(predicted_onset - 4 * (1 + tau_e / tau_i)) < 1e-4
    says: Newton's method finds one fixed point, which turns unstable where the closed form does.
  - that: abs(onset - predicted_onset) < 0.05
    says: The simulated populations begin to oscillate there.
  - that: abs(first_period * predicted_frequency / 1000 - 1) < 0.03
    says: They begin at the frequency that the Jacobian gives.
figures:
  onset:
    caption: >-
      (a) The growth of a small nudge to the fixed point, and (b) the amplitude of the simulated
      oscillation after 4.5 s, against the strength of self-excitation.
    panels:
      - {kind: curves, of: {Jacobian: rest.growth}, along: w_ee, x_label: w_ee, levels: {neutral: 0}}
      - {kind: curves, of: rhythm.amplitudes, along: w_ee, x_label: w_ee, y_label: amplitude of E}
  plane:
    caption: At w_ee = 7 the path spirals out from the unstable fixed point to a limit cycle.
    kind: portrait
    of: plane.flow
