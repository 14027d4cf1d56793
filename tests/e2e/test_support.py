"""A kernel is judged by what it does. Its version and its settings only explain a failure."""

import errno

import pytest
from harness import LAB, PROGRAMS, needs_root, pins, pinsnoop, through

pytestmark = needs_root
RHEL_9 = "5.14.0-503.11.1.el9_5"
WITHOUT_SYS_ADMIN = ["setpriv", "--bounding-set=-sys_admin"]


def other_kernel(**settings):
    variables = [f"{name}={value}" for name, value in settings.items()]
    return ["env", f"LD_PRELOAD={PROGRAMS}/other_kernel.so", *variables]


def paranoid(bench, level):
    """The setting as it reads in a private mount namespace; the machine's own stays."""
    setting = bench.folder / "level"
    setting.write_text(f"{level}\n")
    script = f'mount --bind {setting} /proc/sys/kernel/perf_event_paranoid && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh"]


def doctor(prefix):
    return " ".join(pinsnoop("doctor", prefix=prefix).stdout.split())


def test_an_old_version_with_new_bpf_is_traced(bench):
    rhel = other_kernel(KERNEL_RELEASE=RHEL_9)
    (pin,) = through(pins(bench.run(LAB, "pin", prefix=rhel).trace), "back_off")
    said = doctor(rhel)

    assert not pin["sampled"]
    assert f"Linux {RHEL_9}" in said and "ok probes" in said and "will see every pin" in said


@pytest.mark.parametrize(
    "release, cause, too_old",
    [("5.4.0", errno.EINVAL, True), ("6.1.0", errno.EINVAL, False), (RHEL_9, errno.EPERM, False)],
)
def test_the_version_explains_only_a_failure_that_it_can(bench, release, cause, too_old):
    kernel = other_kernel(KERNEL_RELEASE=release, BPF_ERRNO=cause)
    refused = bench.run("true", options=["--source", "bpf"], prefix=kernel, status=3)
    said = doctor(kernel)

    assert "no probes" in said and "will sample" in said
    for text in (refused.stderr, said):
        assert "load the probes" in text
        assert (f"Linux {release} may be too old" in text) == too_old


@pytest.mark.parametrize(
    "level, cause, remedy",
    [
        (4, errno.EACCES, "add CAP_SYS_ADMIN, or run sysctl kernel.perf_event_paranoid=2"),
        (4, errno.EPERM, "seccomp"),
        (2, errno.EACCES, "SELinux"),
    ],
)
def test_missing_cpu_pins_name_their_remedy(bench, level, cause, remedy):
    prefix = paranoid(bench, level) + WITHOUT_SYS_ADMIN + other_kernel(PERF_ERRNO=cause)
    traced = bench.run(LAB, "pin", options=["--source", "bpf"], prefix=prefix)
    said = doctor(prefix)

    assert through(pins(traced.trace), "back_off")
    assert remedy in " ".join(pinsnoop("report", traced.trace).stdout.split())
    assert remedy in said and "no CPU pins" in said and "every pin" not in said
