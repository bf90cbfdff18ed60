# ML-Agents 0.9 to 0.16. Every resampling-interval ticks, values are drawn and the game is reset.
resampling-interval: 5000

height:
    sampler-type: multirange_uniform
    intervals: [[1, 2], [3, 4]]
