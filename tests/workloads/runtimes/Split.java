/** Spends 75% of its time in hot and 25% in cold, under main, serve and handle. */
public class Split {
    static volatile long sink;
    static long owed; // to hot. The same loop may be compiled to run at another speed in each.
    // The last call of each. One that takes over twice as long has mostly waited for a CPU.
    static long hotTook = 1000000, coldTook = 1000000;

    static long mix(long value) {
        return (value * 31 + 7) % 1000003;
    }

    static long hot(long count) {
        long value = count;
        for (long i = 0; i < count; i++) value = mix(value); // hot line
        return value;
    }

    static long cold(long count) {
        long value = count;
        for (long i = 0; i < count; i++) value = mix(value); // cold line
        return value;
    }

    static void handle(long count) {
        long start = System.nanoTime();
        if (owed > 0) {
            sink = hot(count); // calls hot
            hotTook = Math.min(System.nanoTime() - start, 2 * hotTook);
            owed -= hotTook;
        } else {
            sink = cold(count); // calls cold
            coldTook = Math.min(System.nanoTime() - start, 2 * coldTook);
            owed += 3 * coldTook;
        }
    }

    static void serve() {
        for (long count = 0; ; ) {
            count = 60000 + count * 7 % 10007;
            handle(count);
        }
    }

    public static void main(String[] words) {
        System.out.println("ready");
        serve();
    }
}
