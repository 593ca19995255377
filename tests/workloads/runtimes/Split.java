/** Spends 75% of its time in hot and 25% in cold, under main, serve and handle. */
public class Split {
    static volatile long sink;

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
        sink = hot(3 * count); // calls hot
        sink = cold(count); // calls cold
    }

    static void serve() {
        for (long count = 0; ; ) {
            count = 20000 + count * 7 % 10007;
            handle(count);
        }
    }

    public static void main(String[] words) {
        System.out.println("ready");
        serve();
    }
}
