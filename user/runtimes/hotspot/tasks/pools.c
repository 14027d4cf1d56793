#include "runtimes/hotspot/tasks/pools.h"

#define BORROW_DEPTH 24

/* Where two match, the first counts: DBCP is built on commons-pool. */
static const struct pool pools[] = {
	{ "HikariCP",
	  "com.zaxxer.hikari.",
	  "com.zaxxer.hikari.util.ConcurrentBag.borrow",
	  { "com.zaxxer.hikari.pool.Proxy", "com.zaxxer.hikari.pool.HikariProxy" } },
	{ "DBCP",
	  "org.apache.commons.",
	  "org.apache.commons.dbcp2.PoolingDataSource.getConnection",
	  { "org.apache.commons.dbcp2.Delegating" } },
	{ "DBCP",
	  "org.apache.tomcat.dbcp.",
	  "org.apache.tomcat.dbcp.dbcp2.PoolingDataSource.getConnection",
	  { "org.apache.tomcat.dbcp.dbcp2.Delegating" } },
	{ "commons-pool",
	  "org.apache.commons.pool2.",
	  "org.apache.commons.pool2.impl.GenericObjectPool.borrowObject",
	  { 0 } },
	{ "commons-pool",
	  "org.apache.commons.pool2.",
	  "org.apache.commons.pool2.impl.GenericKeyedObjectPool.borrowObject",
	  { 0 } },
	{ "Tomcat's JDBC pool",
	  "org.apache.tomcat.jdbc.pool.",
	  "org.apache.tomcat.jdbc.pool.ConnectionPool.borrowConnection",
	  { "org.apache.tomcat.jdbc.pool.ProxyConnection.invoke",
	    "org.apache.tomcat.jdbc.pool.StatementFacade" } },
	{ "Agroal",
	  "io.agroal.pool.",
	  "io.agroal.pool.ConnectionPool.handlerFromSharedCache",
	  { "io.agroal.pool.wrapper." } },
	{ "c3p0",
	  "com.mchange.v2.",
	  "com.mchange.v2.resourcepool.BasicResourcePool.awaitAvailable",
	  { "com.mchange.v2.c3p0.impl.NewProxy" } },
	{ "HttpClient 4",
	  "org.apache.http.",
	  "org.apache.http.pool.AbstractConnPool.getPoolEntryBlocking",
	  { "org.apache.http.protocol.HttpRequestExecutor.execute",
	    "org.apache.http.impl.io.SessionInputBufferImpl." } },
	{ "HttpClient 5",
	  "org.apache.hc.",
	  "org.apache.hc.client5.http.impl.classic.InternalExecRuntime.acquireEndpoint",
	  { "org.apache.hc.core5.http.impl.io." } },
};

static bool frame_is(const struct frame *frame, const char *prefix)
{
	return prefix && frame->function && g_str_has_prefix(frame->function, prefix);
}

static bool has_frame(const struct stack *stack, unsigned depth, const char *prefix)
{
	for (unsigned i = 0; i < MIN(stack->frame_count, depth); i++) {
		if (frame_is(stack->frames[i], prefix))
			return true;
	}
	return false;
}

const struct pool *pool_awaited(const struct stack *stack)
{
	unsigned first = 0;

	while (first < stack->frame_count && stack->frames[first]->origin == ORIGIN_RUNTIME)
		first++;
	for (size_t i = 0; first < stack->frame_count && i < G_N_ELEMENTS(pools); i++) {
		if (frame_is(stack->frames[first], pools[i].package) &&
		    has_frame(stack, first + BORROW_DEPTH, pools[i].borrows))
			return &pools[i];
	}
	return NULL;
}

unsigned pool_first_caller(const struct pool *pool, const struct stack *stack)
{
	unsigned at = 0;

	while (at < stack->frame_count && (stack->frames[at]->origin == ORIGIN_RUNTIME ||
					   (pool && frame_is(stack->frames[at], pool->package))))
		at++;
	return at;
}

bool pool_is_used(const struct pool *pool, const struct stack *stack)
{
	for (size_t i = 0; i < G_N_ELEMENTS(pool->uses); i++) {
		if (has_frame(stack, STACK_MAX_FRAMES, pool->uses[i]))
			return true;
	}
	return false;
}
