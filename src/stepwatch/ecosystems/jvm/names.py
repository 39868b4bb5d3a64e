"""What the files of a Maven or Gradle project are called."""

from stepwatch.ecosystems.names import Names


class JvmNames(Names):
    code = r"\.(?:java|kt|scala)$"
    source_ending = "java|kt|scala"
    other_code_ending = "kts|groovy|gradle|clj"
    test_support = (
        r"(?:Tests?|TestCase|[a-z]IT)\.(?:java|kt|scala|groovy)$"
        r"|(?:^|/)src/(?:[a-z]\w*Test|testFixtures)/"
    )
    setup_files = (
        r"(?:^|/)(?:\.mvn/(?:maven\.config|jvm\.config|extensions\.xml)"
        r"|junit-platform\.properties|testng\.xml)$"
    )
    entry_points = r"(?:^|/)(?:mvnw|gradlew)$"
    settings_endings = mixed_settings_endings = (".gradle", ".kts")
    project_files = ("pom.xml",)
    build_scripts = r"\.(?:gradle|kts)$"
    bytecode_endings = (".class", ".jar")
    unsaved_endings = (".class",)
    generated_from = ((r"\.class", (".java",)),)
    class_files = ("src/test/java/{}.java", "src/test/kotlin/{}.kt")


NAMES = JvmNames()
