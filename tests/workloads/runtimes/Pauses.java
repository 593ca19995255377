import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;

/** Adds up its own pauses under 60 frames, as tests/bench/programs/load.c does. */
public class Pauses {
    static final long SHORTEST_NS = 1000, LONGEST_NS = 200000;

    static void countPauses(ByteBuffer progress) {
        for (long unpaused = 0, clock = 0, last = System.nanoTime(); ; ) {
            long gap = System.nanoTime() - last;
            last += gap;
            progress.putLong(0, unpaused += gap < SHORTEST_NS ? gap : 0);
            progress.putLong(8, clock += gap <= LONGEST_NS ? gap : 0);
        }
    }

    static void descend(int depth, ByteBuffer progress) {
        if (depth > 0) descend(depth - 1, progress);
        else countPauses(progress);
    }

    public static void main(String[] words) throws IOException {
        FileChannel file = new RandomAccessFile(words[0], "rw").getChannel();
        System.out.println("ready");
        descend(60, file.map(FileChannel.MapMode.READ_WRITE, 0, 16).order(ByteOrder.nativeOrder()));
    }
}
