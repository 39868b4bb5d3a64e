"""Java, Kotlin, Scala and Groovy, as Maven and Gradle build them. They report in JUnit XML."""
