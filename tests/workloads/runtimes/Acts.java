import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Each act has stacks that are known: java Acts ACT. */
public class Acts {
    static volatile long sink;

    static native void outside();

    static void jni() {
        System.load("/app/libnative.so");
        for (; ; ) outside();
    }

    static void garbage() {
        List<Object> kept = new ArrayList<>();
        for (int i = 0; i < 500000; i++) kept.add(new int[] {i});
        for (; ; sink = kept.size()) System.gc();
    }

    static long innermost(long count) {
        long value = count;
        for (long i = 0; i < count; i++) value = (value * 31 + 7) % 1000003; // innermost line
        return value;
    }

    static long middle(long count) {
        return innermost(count) + 1; // middle line
    }

    static long outermost(long count) {
        return middle(count) + 1; // outermost line
    }

    static void inlined() {
        for (; ; ) sink = outermost(200 + sink % 7);
    }

    static void stubs() {
        byte[] from = new byte[1 << 16];
        byte[] to = new byte[1 << 16];
        for (; ; ) System.arraycopy(from, 0, to, (int) sink, from.length);
    }

    static void even(Runnable made) {
        made.run();
    }

    static void odd(Runnable made) {
        made.run();
    }

    /** Loads copies of Made0000 under other numbers, and lets each be compiled and unloaded. */
    static void churn() throws Exception {
        String template = Files.readString(Path.of("Made0000.class"), StandardCharsets.ISO_8859_1);
        for (int number = 1000; ; number = 1000 + (number - 999) % 9000) {
            byte[] code = template.replace("Made0000", "Made" + number).getBytes("ISO-8859-1");
            Class<?> made =
                    new ClassLoader() {
                        Class<?> load() {
                            return defineClass(null, code, 0, code.length);
                        }
                    }.load();
            Runnable task = (Runnable) made.getConstructor().newInstance();
            for (long end = System.nanoTime() + 150000000; System.nanoTime() < end; ) {
                if (number % 2 == 0) even(task);
                else odd(task);
            }
            System.gc();
        }
    }

    public static void main(String[] words) throws Exception {
        System.out.println("ready");
        switch (words[0]) {
            case "jni": jni(); break;
            case "garbage": garbage(); break;
            case "inlined": inlined(); break;
            case "stubs": stubs(); break;
            default: churn();
        }
    }
}
