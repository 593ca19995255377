/** The class that Acts.churn copies. */
public class Made0000 implements Runnable {
    long value;

    public void run() {
        for (long i = 0; i < 20000; i++) value = (value * 31 + 7) % 1000003; // made line
    }
}
