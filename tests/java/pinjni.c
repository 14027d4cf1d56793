/* The native side of the cases. */
#include <errno.h>
#include <jni.h>
#include <time.h>

/* Neither inlined nor left by a tail call, so that a stack walk must find it. */
static __attribute__((noinline)) void wait_for_disk(jint millis)
{
	struct timespec left = { millis / 1000, (millis % 1000) * 1000000L };

	while (nanosleep(&left, &left) != 0 && errno == EINTR)
		;
}

JNIEXPORT void JNICALL Java_JniCallBlocks_syncJournal(JNIEnv *env, jclass owner, jint millis)
{
	(void)owner;
	wait_for_disk(millis);
	(*env)->ExceptionClear(env);
}

JNIEXPORT void JNICALL Java_JniUpcallParks_forEachRow(JNIEnv *env, jclass owner, jobject callback)
{
	jmethodID run =
		(*env)->GetMethodID(env, (*env)->GetObjectClass(env, callback), "run", "()V");

	(void)owner;
	if (run)
		(*env)->CallVoidMethod(env, callback, run);
}

/* Wall time would not do: a busy machine gives much of it to others. */
JNIEXPORT jlong JNICALL Java_CpuHog_carrierCpuNanos(JNIEnv *env, jclass owner)
{
	struct timespec now;

	(void)env;
	(void)owner;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

JNIEXPORT void JNICALL Java_SynchronizedNative_vacuum(JNIEnv *env, jclass owner, jint millis)
{
	if (millis)
		Java_JniCallBlocks_syncJournal(env, owner, millis);
}

/* The arguments after these are of no use here. */
JNIEXPORT void JNICALL Java_SynchronizedNative_step(JNIEnv *env, jobject self, jint millis)
{
	Java_SynchronizedNative_vacuum(env, self, millis);
}
