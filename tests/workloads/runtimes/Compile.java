import javax.tools.ToolProvider;

/** Runs javac with these arguments again and again, as a build server would. */
public class Compile {
    public static void main(String[] words) {
        for (int round = 0; ; round++) {
            if (ToolProvider.getSystemJavaCompiler().run(null, null, null, words) != 0) return;
            if (round == 0) System.out.println("ready");
        }
    }
}
