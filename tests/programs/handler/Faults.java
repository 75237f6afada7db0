/** Makes the JVM take and repair faults of its own, and then crashes in native code. */
public class Faults {
    static native void start();

    static native void crash();

    static int length(String text) {
        return text.length();
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static int overflows;

    static void overflow() {
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            overflows++;
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        start();
        int nulls = 0;
        for (int i = 0; i < 400000; i++) {
            try {
                length(i < 360000 ? "compiled by now" : null);
            } catch (NullPointerException expected) {
                nulls++;
            }
        }
        overflow();
        Thread other = new Thread(Faults::overflow);
        other.start();
        System.gc();
        other.join();
        System.out.println("survived " + nulls + " null pointers and " + overflows + " overflows");
        crash();
    }
}
