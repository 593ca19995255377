"""The parts of the benchmark. Each is a function of the lab and of a sheet for its results."""

from . import languages, matrix, modes, readiness, recorder, redis, scale, slowdown, stacks

# Those that give verdicts come first, in case the run is cut short.
PARTS = {
    "redis": redis.further_samples,
    "short": redis.short_recording,
    "pauses": slowdown.pauses,
    "switches": slowdown.switches,
    "steady": slowdown.steady_cost,
    "stacks": stacks.hard_stacks,
    "saturation": stacks.saturation,
    "idle": readiness.idle_daemon,
    "first-sample": readiness.first_sample,
    "wall": modes.wall,
    "mode-costs": modes.costs,
    **languages.PARTS,
    **scale.PARTS,
    **matrix.PARTS,
    "recorder": recorder.always_on,
}
