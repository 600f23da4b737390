"""What a deep check finds. It needs torch and the weights' data, so only the manual pages are here.

- Each call accepts its recorded inputs, and gives its recorded outputs, at more than one dynamic size.
- Each member matches its checksum, and each parameter is finite.
"""

from pt2check.rule import reported_rule

INVALID_CALL = "shapes/invalid-call"
WRONG_RECORD = "shapes/wrong-record"
SOME_SIZES = "shapes/fails-at-some-sizes"
AMBIENT_STATE = "shapes/ambient-state"
CHECKSUM = "weights/checksum"
NON_FINITE = "weights/non-finite"

reported_rule(
    INVALID_CALL,
    """An operator refuses the shapes, dtypes or devices of its recorded inputs (deep check).

    Why it matters:
        torch loads the file without a word, and the first call fails. A matmul whose inner sizes differ is typical.

    How to fix:
        Correct the pass that rewired the node or changed its arguments. The message has torch's own reason.
    """,
)
reported_rule(
    WRONG_RECORD,
    """A node's recorded shape, dtype or device is not what its operator gives (deep check).

    Why it matters:
        Backends trust the record when they allocate memory and choose kernels. Only the first wrong node is reported,
        not those that follow from it.

    How to fix:
        If the call is as you meant, run `FakeTensorProp` after the pass that changed it. Otherwise correct the call.
    """,
)
reported_rule(
    SOME_SIZES,
    """A node is right for the sample inputs, but wrong for some sizes that the ranges and guards admit (deep check).

    Why it matters:
        The program accepts such a call, and then fails or has other shapes than it records. A guard was lost, or the
        release that wrote the file kept none.

    How to fix:
        State the condition in `dynamic_shapes`, such as `4 * Dim("n")`, or with `torch._check` in the model.
    """,
    "warning",
)
reported_rule(
    AMBIENT_STATE,
    """The recorded dtypes hold only under an autocast or a default dtype that is not in the program (deep check).

    Why it matters:
        The export ran inside `torch.autocast` or after `torch.set_default_dtype`. A host without that setting computes
        in other dtypes than those recorded, or fails.

    How to fix:
        Move the autocast into `forward`, or pass `dtype=` to the factory calls, and export again.
    """,
    "warning",
)
reported_rule(
    CHECKSUM,
    """A member's bytes do not match the checksum that was written with them (deep check).

    Why it matters:
        torch ignores checksums, so it loads damaged weights and gives wrong results.

    How to fix:
        Copy or download the file again, and compare its hash with the original's.
    """,
)
reported_rule(
    NON_FINITE,
    """A parameter holds NaN or infinity, or a buffer holds NaN (deep check).

    Why it matters:
        It spreads to the outputs. Training diverged, or a cast to float16 overflowed. A buffer may hold infinity, as
        masks do.

    How to fix:
        Export an earlier checkpoint, or keep that layer in a wider dtype.
    """,
    "warning",
)
