/* Programs that do nothing, on pinsnoop's two scheduler hooks: the least that a tracer can cost. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sched_switch")
int on_switch(void *context __attribute__((unused)))
{
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(void *context __attribute__((unused)))
{
	return 0;
}
