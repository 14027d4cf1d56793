/*
 * A payment service to attach to. Each payment locks its account while it calls a slow gateway.
 *
 *	service pinning   the lock is a pthread mutex, so every call holds a carrier
 *	service fixed     the lock is a fiber mutex, so none does
 */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "sample.h"

#define CARRIERS 2
#define ACCOUNTS 4
#define GATEWAY_TIME PINSNOOP_MS(20)
#define TIME_BETWEEN_PAYMENTS PINSNOOP_MS(60)

struct account {
	void (*charge)(struct account *account);
	pthread_mutex_t thread_lock;
	struct pinsnoop_mutex *fiber_lock;
	struct pinsnoop_fiber *customer;
	unsigned long payments;
};

static void call_gateway(struct account *account)
{
	if (pinsnoop_fiber_sleep(GATEWAY_TIME) == 0)
		account->payments++;
}

static void charge_card(struct account *account)
{
	MUST(pthread_mutex_lock(&account->thread_lock));
	call_gateway(account);
	MUST(pthread_mutex_unlock(&account->thread_lock));
}

static void charge_card_fixed(struct account *account)
{
	if (pinsnoop_mutex_lock(account->fiber_lock, PINSNOOP_FOREVER) != 0)
		return;
	call_gateway(account);
	MUST(pinsnoop_mutex_unlock(account->fiber_lock));
}

static int serve_customer(void *argument)
{
	struct account *account = argument;

	while (pinsnoop_fiber_sleep(TIME_BETWEEN_PAYMENTS) == 0)
		account->charge(account);
	return 0;
}

static void open_account(struct account *account, struct pinsnoop_runtime *runtime, int number)
{
	char name[32];

	snprintf(name, sizeof(name), "payment-%d", number);
	MUST(pthread_mutex_init(&account->thread_lock, NULL));
	MUST(pinsnoop_mutex_create("account", &account->fiber_lock));
	account->customer = start_fiber(runtime, name, serve_customer, account);
}

static unsigned long close_account(struct account *account)
{
	pinsnoop_fiber_cancel(account->customer);
	await(account->customer);
	pinsnoop_mutex_destroy(account->fiber_lock);
	return account->payments;
}

int main(int argc, char **argv)
{
	static struct account accounts[ACCOUNTS];
	bool fixed = argc == 2 && strcmp(argv[1], "fixed") == 0;
	unsigned long payments = 0;
	sigset_t stop = block_stop_signals();

	if (!fixed && (argc != 2 || strcmp(argv[1], "pinning") != 0)) {
		fprintf(stderr, "Usage: service pinning|fixed\n");
		return 2;
	}

	struct pinsnoop_runtime *runtime = start_runtime(CARRIERS);

	for (int i = 0; i < ACCOUNTS; i++) {
		accounts[i].charge = fixed ? charge_card_fixed : charge_card;
		open_account(&accounts[i], runtime, i + 1);
	}
	announce_ready();
	MUST(sigwait(&stop, &(int){ 0 }));

	for (int i = 0; i < ACCOUNTS; i++)
		payments += close_account(&accounts[i]);
	pinsnoop_runtime_destroy(runtime);
	printf("payments=%lu\n", payments);
	return 0;
}
