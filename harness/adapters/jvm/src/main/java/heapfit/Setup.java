package heapfit;

import java.util.Map;

/**
 * What a subject is made for.
 *
 * @param n its size: keys, items, points for a node or entries, by its family
 * @param seed what to seed its hashes with
 * @param options the texts of the form name=value that it was started with
 */
public record Setup(long n, long seed, Map<String, String> options) {
  /** The value of an option that must be there. */
  public String option(String name) {
    String value = options.get(name);
    if (value == null) {
      throw new IllegalArgumentException("the option " + name + " is missing");
    }
    return value;
  }

  /** The value of an option that is a number. */
  public double number(String name) {
    return Double.parseDouble(option(name));
  }
}
