title: Each method converges at its order
description: >
  Two leaky units drive each other round, through a connection, and follow
  exp(-t / tau) (cos(omega t), sin(omega t)). Halving the step halves the error of Euler and of
  exponential Euler, and divides that of Runge-Kutta by 16.

model:
  parameters: {tau: 10 ms, omega: 0.2}
  layers:
    euler: &pair
      shape: 2
      method: euler
      equations: |
        drate/dt = -rate / tau + omega * turn
        exact = exp(-t / tau) * where(index() == 0, cos(omega * t), sin(omega * t))
        error = sqrt(sum((rate - exact)^2))
      initial: {rate: [1, 0]}
    exponential: {<<: *pair, method: exponential_euler}
    rk4: {<<: *pair, method: rk4}
  connections:
    first: {from: euler, to: euler.turn, weights: &turn {values: [[0, -1], [1, 0]]}}
    second: {from: exponential, to: exponential.turn, weights: *turn}
    third: {from: rk4, to: rk4.turn, weights: *turn}
parameters: {step: 1}
dt: $step
phases:
  free: {duration: 20 ms, record: [euler.error, exponential.error, rk4.error]}
conditions:
  finest: {step: 0.0625}
  fine: {step: 0.125}
  middle: {step: 0.25}
  coarse: {step: 0.5}
  coarsest: {step: 1}
readouts:
  euler: {kind: mean, of: free/euler.error}
  exponential: {kind: mean, of: free/exponential.error}
  rk4: {kind: mean, of: free/rk4.error}
summary:
  euler: {of: euler, label: Euler's error at the finest step}
  euler_doubled: {of: euler, condition: fine, label: at twice that step}
  exponential: {of: exponential, label: exponential Euler's}
  exponential_doubled: {of: exponential, condition: fine, label: at twice that step}
  rk4: {of: rk4, label: Runge-Kutta's}
  rk4_doubled: {of: rk4, condition: fine, label: at twice that step}
expect:
  - {that: abs(log(euler_doubled / euler) / log(2) - 1) < 0.05, says: Euler is of order 1.}
  - that: abs(log(exponential_doubled / exponential) / log(2) - 1) < 0.05
    says: So is exponential Euler, once units are coupled.
  - {that: abs(log(rk4_doubled / rk4) / log(2) - 4) < 0.05, says: Runge-Kutta is of order 4.}
figures:
  order:
    caption: The distance from the exact solution after 20 ms.
    kind: curves
    of: {Euler: euler, exponential Euler: exponential, Runge-Kutta 4: rk4}
    x: parameters/step
    x_label: dt (ms)
    y_label: error
    log_x: true
    log_y: true
